# Many inferences
# Three workers each answer ten questions about a dialogue, and Stage 2 judges every set. That is six times the work.
#
# The ten kinds of inference, and several inferences of each kind, follow Finch and Choi (2024), "ConvoSense"
# (arXiv:2401.15471). The questions are worded anew, and here people answer them.
votes_required: 3
inferences_per_question: 3
conditions: []
questions:
  - {dimension: Earlier events, text: "What might have happened before?"}
  - {dimension: Cause, text: "What brought about the thing that {speaker} just mentioned?"}
  - {dimension: Prerequisites, text: "What had to be true for this to happen?"}
  - {dimension: Consequences, text: "What might happen after?"}
  - {dimension: Motivation, text: "Why did {speaker} say this?"}
  - {dimension: Speaker's attributes, text: "How would you describe {speaker}?"}
  - {dimension: Speaker's emotion, text: "What is {speaker} feeling now?"}
  - {dimension: Responder's emotion, text: "What are you ({responder}) feeling now?"}
  - {dimension: Speaker's wish, text: "What would {speaker} like to do now?"}
  - {dimension: Responder's wish, text: "What would you ({responder}) like to do now?"}
