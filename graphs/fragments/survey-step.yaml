fragment: survey-step
description: A scout maps one aspect of a codebase.
substitutions: [aspect, interest]
node:
  capability: scout
  optional: true
  prompt: |
    Map one aspect of this repository for an engineer who has never seen it. Other scouts cover the rest.

    Your aspect: {{ with.aspect }}

    Go deepest where it bears on what the reader wants: {{ with.interest }}

    Read the code itself, since documents may be out of date. Give a path for every claim, and keep what you saw apart
    from what you infer. Change nothing.

    Give your findings as your `sw done --summary`, the most important first, in under 800 words. End with what you
    did not look at.
