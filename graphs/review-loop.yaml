# A builder and a reviewer take turns until the review passes. The change then lands like any task.
name: review-loop
inputs: [task]
nodes:
  - id: build
    use: build-step
    worktree: change
    with: &unplanned
      task: "{{ inputs.task }}"
      guidance: There is no plan, so the words of the task are the measure of the work.
  - {id: review, use: review-step, depends_on: [build], worktree: change, with: *unplanned, feedback: {rerun: build, max: 3}}
  - {id: land, type: land, depends_on: [review], author: build}
