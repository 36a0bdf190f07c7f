# sw reads this file again at each turn and landing. docs/configuration.md in the sw repository lists every key.

{% if inherits_runtime %}
# Your own config chooses the runtime.
# runtime: {{ runtime }}
{% elif runtime %}
runtime: {{ runtime }}
{% else %}
# No agent CLI was found on PATH.
# runtime: claude
{% endif %}
# max_workers: 4

# Shell commands that must pass, in order, before work counts as done and before it lands.
{% if gates %}
gates:
{% for gate in gates %}
  - {{ gate }}
{% endfor %}
{% else %}
# No test command was found. Until you add one, nothing keeps the target green.
# gates: [make test]
{% endif %}

{% if setup or copy or keep %}
worktree:
{% if setup %}
  setup: {{ setup }}
{% endif %}
{% if copy %}
  copy: [{{ copy | join(", ") }}]
{% endif %}
{% if keep %}
  keep: [{{ keep | join(", ") }}]
{% endif %}
{% else %}
# worktree: {setup: npm ci, copy: [.env], keep: [node_modules]}
{% endif %}

{% if regenerate %}
merge:
  regenerate:
{% for file, command in regenerate %}
    {{ file }}: {{ command }}
{% endfor %}
{% else %}
# merge: {auto: false}
{% endif %}

# budget: {task_usd: 25, day_usd: 200}
