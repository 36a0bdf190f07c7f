# A plan that you approve, a build, and a pull request that you review and merge yourself.
name: self-reviewed
inputs: [task]
nodes:
  - {id: change, use: pull-request, worktree: change, with: {task: "{{ inputs.task }}", land: {via: pr, auto: false}}}
