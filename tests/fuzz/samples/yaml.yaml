%YAML 1.1
---
base: &base {y: no, count: 0x1F, size: 1e3, &key name: !!str 5}
copy:
  <<: [*base]
  *key : "caf\u00e9"
  text: |
    two
    lines
  ? [odd, key]
  : {{ .Values.x }}
---
- ~
- 'it''s'
