base: &base
  command: ready
  args: [shared]
mcp_servers:
  vetted:
    command: npx # A comment.
    args:
      - -y
      - notes-mcp
  first: *base
  second:
    <<: *base
    timeout: 5
