# The Reflect paper
# One worker answers five questions about a dialogue. Three others judge each answer, and reply with it in mind.
#
# From Zhou et al. (2022), "Reflect, Not Reflex: Inference-Based Common Ground Improves Dialogue Response Quality".
votes_required: 3
inferences_per_question: 1
conditions: []
questions:
  - {dimension: Speaker's attributes, text: "How would you describe {speaker}?"}
  - {dimension: Prerequisites, text: "What might have happened before?"}
  - {dimension: Consequences, text: "What might happen after?"}
  - {dimension: Speaker's emotion, text: "What is {speaker} feeling now?"}
  - {dimension: Responder's emotion, text: "What are you ({responder}) feeling now?"}
