base: &base
  command: /usr/local/bin/mcpreap
  args: ["wrap", "--", ready, shared]
mcp_servers:
  vetted:
    command: /usr/local/bin/mcpreap # A comment.
    args:
      - "wrap"
      - "--"
      - npx
      - -y
      - notes-mcp
  first: *base
  second:
    <<: *base
    timeout: 5
