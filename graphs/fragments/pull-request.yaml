fragment: pull-request
description: One change is planned, approved by a person and built. Its review happens on the pull request.
substitutions: [task, land]
exit: build
nodes:
  - {id: plan, use: plan-step, with: {task: "{{ with.task }}"}}
  - {id: approve, type: gate, depends_on: [plan], prompt: Approve this plan to have it built.}
  - id: build
    capability: builder
    depends_on: [approve]
    land: "{{ with.land }}"
    prompt: |
      Do this task.

      <task>
      {{ with.task }}
      </task>

      Follow the approved plan in {{ artifacts.plan }}, and say where you had to depart from it.
      The approver's note, if there is one, overrides the plan: {{ artifacts.approve | inline }}

      Cover new behaviour with tests, and run them. Your `sw done --summary` becomes the description of a pull request,
      so write it for a reviewer: what changed and why, how you checked it, and what is not done.
