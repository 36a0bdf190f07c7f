fragment: planned-change
description: One change is planned, approved by a person, built, reviewed, signed off and landed.
substitutions: [task]
exit: land
nodes:
  - {id: plan, use: plan-step, with: {task: "{{ with.task }}"}}
  - {id: approve, type: gate, depends_on: [plan], prompt: Approve this plan to have it built.}
  - id: build
    use: build-step
    depends_on: [approve]
    with:
      task: "{{ with.task }}"
      guidance: |-
        The approved plan is in {{ artifacts.plan }}. The work follows it, and the report says where it had to depart.
        The approver's note, if there is one, overrides the plan: {{ artifacts.approve | inline }}
  - id: review
    use: review-step
    depends_on: [build]
    with:
      task: "{{ with.task }}"
      guidance: |-
        The approved plan is in {{ artifacts.plan }}. The work follows it, and the report says where it had to depart.
        The approver's note, if there is one, overrides the plan: {{ artifacts.approve | inline }}
    feedback: {rerun: build, max: 2}
  - {id: sign-off, type: gate, depends_on: [review], author: build, prompt: The review passed. Approve to land the change.}
  - {id: land, type: land, depends_on: [sign-off], author: build, land: {auto: true}}
