exec:
  - {pod: web, command: ^test -d, exitCode: 1}
  - {pod: web, command: ., stdout: "done\n"}
logs:
  - {pod: web, text: "serving\n"}
