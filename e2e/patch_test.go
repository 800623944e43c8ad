package e2e

import (
	"net/http"
	"net/http/httptest"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["servefiles"] = servefiles }

// servefiles DIR serves a folder on loopback until the script ends, and sets $URL.
func servefiles(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 1, "servefiles DIR")
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
	ts.Defer(server.Close)
	ts.Setenv("URL", server.URL)
}
