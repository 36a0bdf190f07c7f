fragment: plan-step
description: A scout reads the code and writes a plan with a token estimate.
substitutions: [task]
node:
  capability: scout
  prompt: |
    Plan this task. Change nothing: a person will read your plan, and another agent will build from it.

    <task>
    {{ with.task }}
    </task>

    Read the code that the task touches, its callers and its tests, so that the plan names real files and functions.
    Prefer the smallest change that does the whole task. Where the task can be read in two ways, choose one and say so.

    Give the whole plan as your `sw done --summary`, in this form:

    ## Plan
    Numbered steps, each with its files and what changes in them.

    ## Checks
    The tests to add, and the commands that will show that the task is done.

    ## Risks
    What could break, what you assumed, and anything that the person must decide.

    Estimate: N tokens

    N is one number in digits: your guess at all the tokens that the builder will read and write.
  success_check:
    exit_zero: true
    result_matches: '(?is)(^|\n)[#*\s]*plan\b.*\S.*\bestimate[*:\s~]+[0-9][0-9,._]*\s*[km]?[*\s]*tokens'
  retry: {max: 2, on: [result_mismatch]}
