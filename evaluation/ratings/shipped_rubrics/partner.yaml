name: partner
target: dialogue
introduction: Tell us how the conversation went for you. Your partner won't see your answers.
shows_all: false
criteria:
- key: understood
  question: How well did your partner understand you?
  points: 5
  low_label: Not at all
  high_label: Very well
- key: specific
  question: How closely did their replies follow what you said?
  points: 5
  low_label: Not at all
  high_label: Very closely
- key: enjoyed
  question: How much did you enjoy the conversation?
  points: 5
  low_label: Not at all
  high_label: Very much
