package builtin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/web"
	"github.com/reeve/reeve/internal/ansible/py/pycodec"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

func uriModule() *module.Module {
	return define("uri", outside, (*task).uri, requestParams, []module.Param{
		{Name: "method", Type: module.Str, Default: http.MethodGet},
		{Name: "body"},
		{Name: "body_format", Type: module.Str, Choices: []string{"form-urlencoded", "json", "raw", "form-multipart"}},
		{Name: "src", Type: module.Path},
		{Name: "remote_src", Type: module.Bool},
		{Name: "dest", Type: module.Path},
		{Name: "return_content", Type: module.Bool},
		{Name: "follow_redirects", Type: module.Str, Default: "safe", Choices: web.RedirectPolicies},
		{Name: "creates", Type: module.Path},
		{Name: "removes", Type: module.Path},
		{Name: "status_code", Type: module.List, Elements: module.Int, Default: value.NewList(int64(http.StatusOK))},
		{Name: "timeout", Type: module.Int, Default: int64(30)},
		{Name: "ca_path", Type: module.Path},
		{Name: "unix_socket", Type: module.Path},
	})
}

func (t *task) uri(ctx context.Context) (*value.Dict, error) {
	path := t.path("creates")
	if path != "" && pypath.Exists(path) {
		return value.DictOf("stdout", fmt.Sprintf("skipped, since '%s' exists", t.shown(path))), nil
	}
	path = t.path("removes")
	if path != "" && !pypath.Exists(path) {
		return value.DictOf("stdout", fmt.Sprintf("skipped, since '%s' does not exist", t.shown(path))), nil
	}
	accepted := t.Args.List("status_code")
	request := t.request(t.path("dest"))
	request.Method = strings.ToUpper(t.Args.Str("method"))
	if err := t.setBody(&request); err != nil {
		return nil, err
	}
	start := time.Now()
	result := value.DictOf("changed", false, "redirected", false, "url", request.URL, "status", int64(-1))
	if t.Args.Bool("return_content") {
		result.Set("content", "")
	}
	if response, err := request.Do(ctx); err == nil {
		defer response.Body.Close()
		describeResponse(result, response)
		if err := t.receive(ctx, result, response.Response,
			slices.Contains(accepted, result.Dig("status"))); err != nil {
			return result, err
		}
	} else if ctx.Err() != nil {
		return nil, err
	} else {
		result.Set("msg", fmt.Sprintf("Request failed: <urlopen error %v>", err))
	}
	result.Set("elapsed", secondsSince(start))
	if slices.Contains(accepted, result.Dig("status")) {
		return result, nil
	}
	return result, failf("Status code was %d and not %s: %s",
		result.Dig("status"), value.Repr(value.NewList(accepted...)), result.Dig("msg"))
}

// describeResponse sets the headers first, so that none can stand in for the status.
func describeResponse(result *value.Dict, response *web.Response) {
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		key := strings.ReplaceAll(strings.ToLower(name), "-", "_")
		switch key {
		case "changed", "failed", "skipped", "rc":
		default:
			result.Set(key, strings.Join(response.Header[name], ", "))
		}
	}
	if location, err := response.Location(); err == nil {
		result.Set("location", location.String())
	}
	cookies, pairs := &value.Dict{}, []string{}
	for _, cookie := range response.Cookies {
		cookies.Set(cookie.Name, cookie.Value)
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	extend(result, "cookies", cookies, "cookies_string", strings.Join(pairs, "; "),
		"url", response.Request.URL.String(),
		"redirected", response.Request.Response != nil, "status", int64(response.StatusCode),
		"msg", summary(response.Response))
}

// receive reads the body into the result, the dest file, or both.
func (t *task) receive(ctx context.Context, result *value.Dict, response *http.Response, accepted bool) error {
	mediaType, params, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	format := mediaType[strings.LastIndexAny(mediaType, "/+")+1:]
	isJSON := format == "json" || format == "javascript"
	var body io.Reader = response.Body
	if isJSON || t.Args.Bool("return_content") {
		data, err := web.ReadAll(ctx, body)
		if err != nil {
			return err
		}
		body = bytes.NewReader(data)
		content := decodeText(data, params["charset"])
		if t.Args.Bool("return_content") {
			result.Set("content", content)
		}
		if isJSON {
			if decoded, err := pyjson.DecodeString(content); err == nil {
				result.Set("json", decoded)
			}
		}
	}
	if t.Args.Has("dest") {
		return t.save(ctx, result, response, body, accepted)
	}
	if !accepted {
		// The task fails for its status, so a body that breaks off is no further fault.
		start, _ := io.ReadAll(io.LimitReader(body, module.MaxReply))
		result.Set(module.ReplyKey, decodeText(start, params["charset"]))
	}
	// A body that is read to its end leaves the connection fit for the next request.
	_, _ = io.CopyN(io.Discard, body, min(response.ContentLength+1, 1<<20))
	return nil
}

// decodeText takes a charset that it does not know for UTF-8.
func decodeText(data []byte, charset string) string {
	if text, err := pycodec.Decode(string(data), charset); err == nil {
		return text
	}
	return string(data)
}

func (t *task) save(
	ctx context.Context, result *value.Dict, response *http.Response, body io.Reader, accepted bool,
) error {
	dest := t.path("dest")
	if pypath.IsDir(dest) {
		dest = intoDir(dest, fileName(response))
	}
	if accepted && response.StatusCode != http.StatusNotModified {
		download, err := t.spool(body)
		if err != nil {
			return err
		}
		defer download.discard()
		if _, err := t.replaceFile(ctx, dest, download, t.Args.Value("mode")); err != nil {
			return err
		}
		result.Set("changed", true)
	}
	t.describe(extend(result, "path", t.shown(dest)), dest)
	return nil
}
