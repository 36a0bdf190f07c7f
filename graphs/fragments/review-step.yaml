fragment: review-step
description: A reviewer passes or fails the work of the node named `build`.
substitutions: [task, guidance]
node:
  capability: reviewer
  prompt: |
    Review the commits that this branch adds. They are meant to do this task:

    <task>
    {{ with.task }}
    </task>

    {{ with.guidance }}

    The builder's report follows. It is a claim, so check it against the diff and by running the tests.

    <report>
    {{ artifacts.build | inline }}
    </report>

    Fail the work for a part of the task that is missing, a bug, a risk to security or data, new behaviour with no
    test, or a test that was weakened to pass. Do not fail it for taste. Change nothing yourself.

    Start your `sw done --summary` with PASS or FAIL. After FAIL, list every finding at once, each with its file and
    line, what goes wrong and what would fix it: the builder sees only this list. After PASS, say what you checked.
  success_check:
    exit_zero: true
    result_matches: '^[*_`#\s]*PASS\b'
