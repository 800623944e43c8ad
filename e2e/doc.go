// Package e2e tests the reeve binary from outside: by scripts, and by running
// the commands that the documentation shows.
//
// # Scripts
//
// Each testdata/AREA/NAME.txtar is a [testscript], run alone by
//
//	go test ./e2e -run TestScripts/AREA/NAME
//
// reeve is on PATH, $EXAMPLES is the examples folder, $REEVE_CORPUS the corpus and
// $COLLECTIONS the path of Ansible's collections. With -update, a failing cmp rewrites the script's expected file.
// Besides testscript's own commands there are:
//
//	cluster                     use the shared cluster: sets $KUBECONFIG, whose default is a new $NAMESPACE
//	[!] kubectl ARG...          exec reeve kubectl ARG...
//	status N PROGRAM ARG...     exec, and require exit status N
//	[!] eventually [-stdout REGEXP] PROGRAM ARG...
//	                            exec until it succeeds and its output matches (with !: until it does not)
//	start NAME PROGRAM ARG...   run in the background, writing NAME.out and NAME.err
//	await [-count=N] REGEXP FILE
//	                            wait until the file matches (at least N times)
//	interrupt NAME [STATUS]     press Ctrl-C on what start began, and require its exit status (0)
//	capture VARIABLE            set a variable to the last command's trimmed stdout
//	copytree FROM TO            copy a folder
//	replace FILE OLD NEW        replace text that must be there; \n in NEW is a line break
//
// status, eventually and start take kubectl for a PROGRAM too. The conditions are:
//
//	[!corpus] skip              REEVE_CORPUS is not set
//	[!program:NAME] skip        NAME is not on PATH; with CI=true that fails the script instead
//
// # Documentation
//
// TestDocs/PAGE runs the console blocks of README.md, docs/*.md and
// examples/*/README.md. A page's commands run in order with bash, in a scratch
// folder that holds a copy of examples/; cd and export carry over.
//
// A command follows "$ ", and goes on after a backslash or to the end of a
// here-document. It must succeed, unless it ends in a comment such as
// "# exits 1". The lines below it must appear in its output in that order;
// spacing is free, and "..." stands for any text. `reeve dev` with neither
// --once nor a command stays in the background, as in another terminal, until
// the next such command or the page's end. `go run ./cmd/reeve` means reeve.
// A comment on the line above a block directs the test:
//
//	<!-- test: file PATH -->      write this block, of any language, to PATH
//	<!-- test: cluster -->        from here on, KUBECONFIG names the shared cluster
//	<!-- test: needs PROGRAM -->  skip the rest of the page without PROGRAM
//	<!-- test: cleanup CMD -->    run CMD when the page ends, also after a failure
//	<!-- test: release -->        from here on, reeve has reeve-operator beside it
//	<!-- test: retry -->          repeat each command until its output is as shown
//	<!-- test: skip REASON -->    do not run this block
//
// [testscript]: https://pkg.go.dev/github.com/rogpeppe/go-internal/testscript
package e2e
