package lookup

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func TestURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		name, _, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s\r\n%s\n", name, r.Header.Get("X-Tier"))
	}))
	defer server.Close()
	call := &module.LookupCall{
		Options: value.DictOf("username", "ann", "force_basic_auth", "yes", "headers", value.DictOf("X-Tier", "web")),
	}
	if got, err := fetchURL(t.Context(), call, server.URL); err != nil ||
		!slices.Equal(got, []value.Value{"ann", "web"}) {
		t.Errorf("got %q, %v", got, err)
	}
	call.Options.Set("split_lines", false)
	if got, err := fetchURL(t.Context(), call, server.URL); err != nil ||
		!slices.Equal(got, []value.Value{"ann\r\nweb\n"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := fetchURL(t.Context(), call, server.URL+"/missing"); err == nil ||
		!strings.Contains(err.Error(), "404") {
		t.Errorf("a missing page gave %v", err)
	}
}

func TestConcurrentRunsShareAPasswordFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "password")
	var group sync.WaitGroup
	got := make([]string, 8)
	for i := range got {
		group.Go(func() {
			found, err := password(t.Context(), &module.LookupCall{}, path)
			got[i] = fmt.Sprint(value.Repr(value.Tuple(found)), err)
		})
	}
	group.Wait()
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm() != 0o600 || len(slices.Compact(got)) != 1 {
		t.Errorf("got %q, %v, %v", got, info, err)
	}
}
