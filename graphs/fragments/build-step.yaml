fragment: build-step
description: A builder does a task, and answers the findings of the node named `review`.
substitutions: [task, guidance]
node:
  capability: builder
  prompt: |
    Do this task.

    <task>
    {{ with.task }}
    </task>

    {{ with.guidance }}

    Follow the conventions of the code around your change, cover new behaviour with tests, and run them. Leave alone
    what the task does not need.

    A reviewer will read your work. If there are findings below, an earlier round is already committed here and was
    sent back: fix each finding, or say in your summary why it is mistaken.

    <findings>
    {{ feedback.review }}
    </findings>

    In your `sw done --summary`, say what you changed, which commands you ran and how they ended, and what is not done.
