name: pairwise
target: pair
introduction: You will read a short conversation and two replies that might come next. Their order is random. Don't mind small spelling mistakes.
criteria:
- key: better
  question: Which reply is better?
  definition: The better reply makes sense here, belongs to this conversation, and makes you want to go on talking. Length alone doesn't make it better. Choose a tie only if you can't prefer either.
