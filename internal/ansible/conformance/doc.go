// Package conformance holds the engine to answers recorded from ansible-core 2.18.
//
// A case is a line of JSON in testdata: "name" (area/what), extra "vars", "files" by path, the
// "tasks" of the role main, which set the fact result, and "expect". That is {"result": VALUE},
// or for a failure its kind ("error"), the "task" that failed, and Ansible's "msg". An answer
// is always recorded by record.py, never written by hand. Each case runs as a playbook, and
// again as an operator's watch.
//
// Where reeve differs on purpose, "differs" gives the reason: the test then holds that it
// still does, and that it agrees with "expect_2_20", the answer of ansible-core 2.20, if
// there is one. "playbook_only" says why a case has another answer in an operator.
//
// To run one area:
//
//	go test ./internal/ansible/conformance -run '/^vars$'
package conformance
