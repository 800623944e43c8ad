package builtin_test

import (
	"compress/gzip"
	"crypto/md5"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
)

func site() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/problem+json")
		w.Header().Set("X-Served-By", "test")
		_ = json.NewEncoder(w).Encode(map[string]string{
			"method": r.Method, "body": string(body), "type": r.Header.Get("Content-Type"),
			"token": r.Header.Get("X-Token"), "auth": r.Header.Get("Authorization"),
		})
	})
	mux.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "seen", Value: "1"})
		http.Redirect(w, r, "/echo", http.StatusFound)
	})
	mux.HandleFunc("/basic", func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "u" || password != "p" {
			w.Header().Set("WWW-Authenticate", `Basic realm="r"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.Copy(w, r.Body)
	})
	mux.HandleFunc("/digest", func(w http.ResponseWriter, r *http.Request) {
		sum := func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }
		given := regexp.MustCompile(`cnonce="(.*?)", response="(.*?)"`).FindStringSubmatch(r.Header.Get("Authorization"))
		if given == nil || given[2] != sum(sum("u:r:p")+":n:00000001:"+given[1]+":auth:"+sum("GET:/digest")) {
			w.Header().Set("WWW-Authenticate", `Digest realm="r", nonce="n", qop="auth"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	mux.HandleFunc("/form", func(w http.ResponseWriter, r *http.Request) {
		if file, header, err := r.FormFile("upload"); err == nil {
			content, _ := io.ReadAll(file)
			fmt.Fprintf(w, "%s %s %s", r.FormValue("note"), header.Filename, content)
		}
	})
	mux.HandleFunc("/file.txt", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader("data"))
	})
	mux.HandleFunc("/named", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="../report.txt"`)
	})
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "part")
	})
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for err, zeros := error(nil), make([]byte, 1<<20); err == nil; {
			if _, err = zipped.Write(zeros); err == nil {
				err = zipped.Flush()
			}
		}
	})
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	return mux
}

func serve(t *testing.T) string {
	server := httptest.NewServer(site())
	t.Cleanup(server.Close)
	return server.URL
}

func TestURIBodies(t *testing.T) {
	mustPass(t, run(t.Context(), t, `
- {uri: {url: "{{ site }}/echo", method: post, body_format: json, body: {a: [1, é]}, headers: {X-Token: 7}}, register: json}
- {uri: {url: "{{ site }}/echo", method: PUT, body_format: form-urlencoded, body: {a: b c&, n: [1, 2], z: null}}, register: form}
- {uri: {url: "{{ site }}/echo", method: POST, src: play.yml, headers: {content-type: text/yaml}}, register: file}
- uri:
    url: "{{ site }}/form"
    method: POST
    body_format: form-multipart
    body: {note: hi, upload: {filename: a.txt, content: text}}
    return_content: true
  register: parts
- assert:
    that:
      - json.status == 200 and not json.changed and json.x_served_by == 'test' and json.content is undefined
      - json.msg is match('OK [(][0-9]+ bytes')
      - json.json.method == 'POST' and json.json.type == 'application/json' and json.json.token == '7'
      - json.json.body | from_json == dict(a=[1, 'é'])
      - form.json.body == 'a=b+c%26&n=1&n=2'
      - file.json.type == 'text/yaml' and 'localhost' in file.json.body
      - parts.content == 'hi a.txt text'
`, "site", serve(t)))
}

func TestURIStatusesAndRedirects(t *testing.T) {
	mustPass(t, run(t.Context(), t, `
- {uri: {url: "{{ site }}/none"}, register: missing, ignore_errors: true}
- uri: {url: "{{ site }}/none", status_code: "200,404"}
- {uri: {url: "{{ site }}/silent", timeout: 1}, register: silent, ignore_errors: true}
- {uri: {url: "{{ site }}/moved", headers: {X-Token: t}, unredirected_headers: [x-token]}, register: followed}
- {uri: {url: "{{ site }}/moved", method: POST, status_code: 302}, register: held}
- {uri: {url: "{{ site }}/moved", method: POST, follow_redirects: all}, register: all}
- uri: {url: "{{ site }}/moved", follow_redirects: no, status_code: 302}
- assert:
    that:
      - "missing.status == 404 and missing.msg == 'Status code was 404 and not [200]: HTTP Error 404: Not Found'"
      - silent.status == -1 and 'timed out' in silent.msg
      - followed.redirected and followed.url == site ~ '/echo' and followed.cookies.seen == '1' and followed.json.token == ''
      - not held.redirected and held.location == site ~ '/echo'
      - all.json.method == 'GET'
`, "site", serve(t)))
}

func TestURIAuthentication(t *testing.T) {
	mustPass(t, run(t.Context(), t, `
- {uri: {url: "{{ site }}/basic", user: u, password: p, method: POST, body: twice, return_content: true}, register: asked}
- uri: {url: "{{ site | replace('//', '//u:p@') }}/basic"}
- uri: {url: "{{ site }}/basic", user: u, password: wrong, status_code: 401}
- uri: {url: "{{ site }}/digest", user: u, password: p}
- {uri: {url: "{{ site }}/echo", user: u, password: p}, register: unasked}
- {uri: {url: "{{ site }}/echo", user: u, password: p, force_basic_auth: true}, register: forced}
- assert: {that: [asked.content == 'twice', unasked.json.auth == '', forced.json.auth == 'Basic dTpw']}
`, "site", serve(t)))
}

func TestURICertificatesAndReuse(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(site())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for range 2 {
		mustPass(t, run(t.Context(), t, `
- copy: {content: "{{ authority }}", dest: ca.pem}
- {uri: {url: "{{ site }}/{{ item }}", ca_path: ca.pem}, loop: [echo, file.txt, moved]}
`, "site", server.URL, "authority", authority))
	}
	n := connections.Load()
	if n != 1 {
		t.Errorf("the runs opened %d connections, want 1", n)
	}
	mustPass(t, run(t.Context(), t, `- uri: {url: "{{ site }}/echo", validate_certs: false}`, "site", server.URL))
	mustFail(t, run(t.Context(), t, `- uri: {url: "{{ site }}/echo"}`, "site", server.URL), "certificate")
	host := module.WithRun(t.Context(), &module.Run{Stubs: module.Stubs{Transport: server.Client().Transport}})
	mustPass(t, run(host, t, `- uri: {url: "{{ site }}/echo"}`, "site", server.URL))
}

func TestResponsesAreBounded(t *testing.T) {
	mustFail(t, run(t.Context(), t, `- uri: {url: "{{ site }}/endless", return_content: true}`, "site", serve(t)),
		"limit of 64 MiB")
}

func TestDownloads(t *testing.T) {
	mustPass(t, run(t.Context(), t, `
- {get_url: {url: "{{ site }}/file.txt", dest: f}, register: pretended, check_mode: true}
- {get_url: {url: "{{ site }}/file.txt", dest: f, mode: "0600"}, register: first}
- {get_url: {url: "{{ site }}/file.txt", dest: f}, register: second}
- {get_url: {url: "{{ site }}/file.txt", dest: f, force: true}, register: forced}
- {get_url: {url: "{{ site }}/cut", dest: f}, register: cut, ignore_errors: true}
- {get_url: {url: "{{ site }}/none", dest: f}, register: missing, ignore_errors: true}
- {get_url: {url: "{{ site }}/named", dest: "{{ playbook_dir }}"}, register: named}
- {uri: {url: "{{ site }}/file.txt", dest: "{{ playbook_dir }}"}, register: saved}
- {slurp: {src: "{{ item }}"}, loop: [f, file.txt], register: kept}
- assert:
    that:
      - pretended.changed and first.changed and first.mode == '0600' and first.msg == 'OK (4 bytes)'
      - not second.changed and second.status_code == 304 and not forced.changed and forced.status_code == 200
      - cut.failed and missing.status_code == 404
      - named.dest == playbook_dir ~ '/report.txt' and saved.changed
      - kept.results | map(attribute='content') | map('b64decode') | list == ['data', 'data']
`, "site", serve(t)))
}
