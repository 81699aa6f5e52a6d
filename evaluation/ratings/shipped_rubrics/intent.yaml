name: intent
introduction: After each of your replies, tell us what you meant it to do. There is no right or wrong answer.
shows_all: false
criteria:
- key: intent
  question: What is your reply mainly meant to do?
  options: [find out more, show sympathy, praise or agree, give advice, share something, disagree, make a joke, something else]
