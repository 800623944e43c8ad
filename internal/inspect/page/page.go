// Package page shows runs in a browser: live, or as one file that needs nothing else.
package page

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/record"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style template.CSS
	//go:embed dom.js
	domScript template.JS
	//go:embed task.js
	taskScript template.JS
	//go:embed page.js
	pageScript template.JS
)

// maxSaved is the most resources whose runs one file holds.
const maxSaved = 200

// content is what the page's script is given.
type content struct {
	// Open is the resource to show first.
	Open record.Ref `json:"open"`
	// Saved is set in a file, which has the rest in it. A live page asks its server.
	Saved     time.Time          `json:"saved,omitzero"`
	Resources []history.Resource `json:"resources,omitempty"`
	Runs      []*history.Runs    `json:"runs,omitempty"`
}

func (c content) write(w io.Writer) error {
	page, err := template.New("page").Parse(markup)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Nonce   string
		Style   template.CSS
		Script  template.JS
		Content content
	}{rand.Text(), style, domScript + taskScript + pageScript, c})
}

// Write saves resources and their runs as one HTML file. run, if set, is the ID of the only run to save.
func Write(ctx context.Context, w io.Writer, source history.Source, resources []history.Resource, run string) error {
	c := content{Saved: time.Now(), Resources: resources}
	for _, resource := range resources[:min(len(resources), maxSaved)] {
		runs, err := source.Runs(ctx, history.Query{Resource: resource.Ref, Run: run, Excerpts: true})
		if err == nil {
			c.Runs = append(c.Runs, runs)
		} else if !errors.Is(err, history.ErrNotFound) {
			return err
		}
	}
	return c.write(w)
}

// Serve shows the live page on loopback until stop is called. Only who has the URL can see it.
func Serve(source history.Source, open record.Ref) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address, token := listener.Addr().String(), rand.Text()
	_, port, _ := net.SplitHostPort(address)

	mux := http.NewServeMux()
	mux.Handle("/v1/", history.Handler(source))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = content{Open: open}.write(w) // The browser has gone.
	})
	stop = history.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		switch {
		case r.Host != address && r.Host != "localhost:"+port:
			http.Error(w, "this page is served as "+address+" only", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(token)) != 1:
			http.Error(w, "open the whole URL that reeve printed, with its token", http.StatusForbidden)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	return "http://" + address + "/?token=" + token, stop, nil
}
