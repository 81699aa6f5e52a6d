name: about_you
introduction: These questions help the researchers to describe who took part.
shows_all: false
criteria:
- key: age
  question: How old are you?
  options: [under 25, 25 to 34, 35 to 44, 45 to 54, 55 to 64, 65 or older]
- key: gender
  question: What is your gender?
  options: [woman, man, non-binary, another gender]
- key: first_language
  question: Is the language of this page a first language of yours?
- key: education
  question: What is the highest level of education that you have finished?
  options: [less than secondary school, secondary school, vocational training, bachelor's degree, postgraduate degree]
