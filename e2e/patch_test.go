package e2e

import (
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["servefiles"], commands["servegit"] = servefiles, servegit }

// servefiles DIR serves a folder on loopback until the script ends, and sets $URL.
func servefiles(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 1, "servefiles DIR")
	serveURL(ts, http.FileServer(http.Dir(ts.MkAbs(args[0]))))
}

// servegit DIR is servefiles for the git repositories below a folder.
func servegit(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 1, "servegit DIR")
	git, err := exec.LookPath("git")
	ts.Check(err)
	serveURL(ts, &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + ts.MkAbs(args[0]), "GIT_HTTP_EXPORT_ALL=1"},
	})
}

func serveURL(ts *testscript.TestScript, handler http.Handler) {
	server := httptest.NewServer(handler)
	ts.Defer(server.Close)
	ts.Setenv("URL", server.URL)
}
