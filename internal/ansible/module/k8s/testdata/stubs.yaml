exec:
  - {pod: db, container: first, command: '^psql -c select 1$', stdout: "one\ntwo\n", stderr: "note\n"}
  - {pod: db, container: second, command: ^psql, stdout: "second\n"}
  - {pod: db, command: ^false$, stderr: "no\n", exitCode: 3}
  - {pod: db, command: ^test -d /etc$}
  - {pod: db, command: ^test -d, exitCode: 1}
  - {pod: db, command: ^cat -- /etc/motd$, stdout: "welcome\n"}
  - {pod: db, command: ^cat, stderr: "No such file\n", exitCode: 1}
  - {pod: db, container: first, command: ^tar -xmf - -C /$}
logs:
  - {pod: db, container: first, text: "a\nb\n"}
  - {pod: db, container: second, text: "c\n"}
  - {pod: web-*, text: "serving\n"}
