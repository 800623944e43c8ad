package fetch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/fetch"
)

const content = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"

func serve(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/ok":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, content)
		case "/page":
			fmt.Fprint(w, "\n\n<!DOCTYPE html>\n<title>Sign in</title>")
		case "/cut":
			w.Header().Set("Content-Length", "99")
			fmt.Fprint(w, content)
		case "/endless":
			for r.Context().Err() == nil {
				fmt.Fprint(w, content)
			}
		case "/stalled":
			<-r.Context().Done()
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestBadDownloadsAreRefused(t *testing.T) {
	server := serve(t)
	for path, want := range map[string]string{
		"/missing?token=hunter2":                "404 Not Found",
		"/page":                                 "an HTML page",
		"/cut":                                  "cut off after 51 bytes",
		"/endless":                              "size limit is 100 bytes",
		"/stalled":                              "timed out after 50ms",
		"/loop?token=hunter2":                   "10 redirects",
		"/ok#sha265=00":                         "is not a pin",
		"/ok#sha256=" + strings.Repeat("0", 64): "the download has " + fetch.Digest([]byte(content)),
	} {
		client := fetch.Client{MaxBytes: 100, CacheDir: t.TempDir()}
		if path == "/stalled" {
			client.Timeout = 50 * time.Millisecond
		}
		got, err := client.Get(t.Context(), server.URL+path)
		if got != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %q and %v, want an error with %q and no token", path, got, err, want)
		}
	}
}

func TestPinnedDownloadWorksOffline(t *testing.T) {
	server := serve(t)
	client := fetch.Client{CacheDir: t.TempDir()}
	pinned := server.URL + "/ok#sha256=" + fetch.Digest([]byte(content))
	get := func(when string) {
		t.Helper()
		if got, err := client.Get(t.Context(), pinned); err != nil || string(got) != content {
			t.Fatalf("%s: got %q, %v", when, got, err)
		}
	}
	get("at first")

	files, _ := filepath.Glob(filepath.Join(client.CacheDir, "*", "*"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %v, want one file", files)
	}
	if err := os.WriteFile(files[0], []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	get("with a damaged cache")

	server.Close()
	get("offline")
	if _, err := client.Get(t.Context(), server.URL+"/ok"); err == nil {
		t.Error("a URL without a pin was served from the cache")
	}
}
