name: match
target: match
introduction: |-
  You will read a question about someone in a conversation, and two answers to it: their partner's guess, and their own answer. Judge what the answers mean, and not their wording, names or spelling. In the examples below, the question is how Noor feels, and Noor's own answer is:

  > I'm relieved, and very tired.
criteria:
- key: match
  question: Does the guess match their own answer?
  definition: The guess gets the main point of their own answer. It may leave out details.
  yes_example: Noor is glad that it's over.
  no_example: Noor is worried about the result.
