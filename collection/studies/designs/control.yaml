# With a control
# The same, but half of the Stage 2 workers, drawn at random, reply without seeing any inference. Stage 2 costs twice as much.
votes_required: 3
inferences_per_question: 1
conditions:
  - {name: reflect}
  - {name: control, inferences: false}
questions:
  - {dimension: Speaker's attributes, text: "How would you describe {speaker}?"}
  - {dimension: Prerequisites, text: "What might have happened before?"}
  - {dimension: Consequences, text: "What might happen after?"}
  - {dimension: Speaker's emotion, text: "What is {speaker} feeling now?"}
  - {dimension: Responder's emotion, text: "What are you ({responder}) feeling now?"}
