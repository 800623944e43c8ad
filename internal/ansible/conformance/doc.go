// Package conformance holds the engine to answers recorded from ansible-core 2.17.
//
// A case is a line of JSON: "name" (area/what), extra "vars", "files" by path,
// the "tasks" of the role main, which set the fact result, and "expect", which
// is {"result": VALUE} or {"fails": true}. An answer is always recorded from
// Ansible, never written by hand. A case with an ansible.cfg among its files was
// recorded with it. Where reeve differs on purpose, "differs" gives the reason:
// the test then holds that it still does, and that it agrees with "expect_2_20",
// the answer of ansible-core 2.20, if there is one.
//
// The project's own cases are in testdata, and
// those of the corpus are found by $REEVE_CORPUS. To run one area:
//
//	go test ./internal/ansible/conformance -run '/^vars$'
package conformance
