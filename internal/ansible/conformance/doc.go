// Package conformance holds the engine to answers recorded from ansible-core 2.17.
//
// A case is a line of JSON: "name" (area/what), extra "vars", "files" by path,
// the "tasks" of the role main, which set the fact result, and "expect", which
// is {"result": VALUE} or {"fails": true}. An answer is always recorded from
// Ansible, never written by hand. The project's own cases are in testdata, and
// those of the corpus are found by $REEVE_CORPUS. To run one area:
//
//	go test ./internal/ansible/conformance -run '/^vars$'
package conformance
