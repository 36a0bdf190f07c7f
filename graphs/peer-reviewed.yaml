# A plan that you approve, a build, and a pull request that you merge once somebody else has approved it.
name: peer-reviewed
inputs: [task]
nodes:
  - {id: change, use: pull-request, worktree: change, with: {task: "{{ inputs.task }}", land: {via: pr, auto: false, reviews: 1}}}
