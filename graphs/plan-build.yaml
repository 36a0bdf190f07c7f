# A plan that you approve, a build, a review, your sign-off, and then the change lands.
name: plan-build
inputs: [task]
nodes:
  - {id: plan, use: plan-step, worktree: change, with: {task: "{{ inputs.task }}"}}
  - {id: approve, type: gate, depends_on: [plan], prompt: Approve this plan to have it built.}
  - id: build
    use: build-step
    depends_on: [approve]
    worktree: change
    with: &planned
      task: "{{ inputs.task }}"
      guidance: |-
        The approved plan is in {{ artifacts.plan }}. The work follows it, and the report says where it had to depart.
        The approver's note, if there is one, overrides the plan: {{ artifacts.approve | inline }}
  - {id: review, use: review-step, depends_on: [build], worktree: change, with: *planned, feedback: {rerun: build, max: 2}}
  - {id: sign-off, type: gate, depends_on: [review], author: build, prompt: The review passed. Approve to land the change.}
  # The sign-off was the approval, so the landing does not ask again.
  - {id: land, type: land, depends_on: [sign-off], author: build, land: {auto: true}}
