class ReflectError(Exception):
    """Something that the user can mend. Its message is shown to them as it is.

    The message fits a page, a terminal and a notebook alike. Where the remedy differs between those,
    `code` names the problem, so that each can add its own advice.
    """

    def __init__(self, *args: object, code: str = "") -> None:
        super().__init__(*args)
        self.code = code
