# What `sw review` runs. `task` is the purpose, and `sw internal panel` reads the other inputs from the run.
name: panel
inputs: [task, subject, author, domain, question, fail_on]
concurrency: 8
nodes:
  - {id: panel, use: panel-step, with: {purpose: "{{ inputs.task }}"}}
  - {id: report, type: command, depends_on: [panel], run: sw internal panel report}
