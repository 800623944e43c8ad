package builtin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/record"
)

func TestTheRecordHasAReplyThatTheRoleDidNotAskFor(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, password, _ := request.BasicAuth()
		http.Error(w, "the quota is spent for "+password, http.StatusTooManyRequests)
	}))
	defer server.Close()
	recorder := record.Start(record.Run{})
	mustPass(t, run(module.WithRun(t.Context(), &module.Run{Record: recorder}), t, `
- uri: {url: "{{ url }}", url_username: u, url_password: "{{ 'esroh-tcerroc' | reverse }}", force_basic_auth: true}
  register: refused
  ignore_errors: true
- assert: {that: "'quota' not in refused | string"}
`, "url", server.URL))
	failure := recorder.Snapshot().Tasks[0].Failure
	if failure.HTTPStatus != http.StatusTooManyRequests || !strings.HasPrefix(failure.HTTPBody, "the quota is spent") ||
		strings.Contains(failure.HTTPBody, "horse") {
		t.Errorf("the failure is %+v", failure)
	}
}
