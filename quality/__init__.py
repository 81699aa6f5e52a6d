"""Which collected work belongs in the data set: verdicts, flags, concerns, review, reports and export."""
