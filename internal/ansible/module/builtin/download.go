package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/web"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

func downloadModule() *module.Module {
	return define("get_url", checks|outside, (*task).download, requestParams, []module.Param{
		{Name: "dest", Type: module.Path, Required: true},
		{Name: "tmp_dest", Type: module.Path},
		{Name: "backup", Type: module.Bool},
		{Name: "checksum", Type: module.Str},
		{Name: "timeout", Type: module.Int, Default: int64(10)},
	})
}

// checksum is what a download must hash to. The zero value accepts any.
type checksum struct{ algorithm, hex string }

func (t *task) download(ctx context.Context) (*value.Dict, error) {
	start, dest := time.Now(), t.path("dest")
	result := value.DictOf("changed", false, "url", t.Args.Value("url"), "dest", t.shown(dest),
		"checksum_dest", nil, "checksum_src", nil, "elapsed", int64(0))
	wanted, err := t.wantedChecksum(ctx)
	if err != nil {
		return result, err
	}
	if wanted.hex != "" && !t.Args.Bool("force") && fileDigest(dest, wanted.algorithm) == wanted.hex {
		return t.keep(extend(result, "msg", "file already exists"), dest)
	}
	request := t.request(dest)
	if wanted.hex != "" {
		request.Header.Del("If-Modified-Since")
	}
	if t.Check {
		request.Method = http.MethodHead
	}
	response, err := open(ctx, request)
	if err != nil {
		return result, failf("Request failed: <urlopen error %w>", err)
	}
	defer response.Body.Close()
	result.Set("status_code", int64(response.StatusCode))
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotModified {
		return extend(result, "response", summary(response)), failf("Request failed: %s", summary(response))
	}
	if pypath.IsDir(dest) {
		dest = intoDir(dest, fileName(response))
	}
	extend(result, "dest", t.shown(dest))
	if response.StatusCode == http.StatusOK {
		if err := t.accept(ctx, result, response.Body, dest, wanted); err != nil {
			return result, err
		}
	}
	return t.keep(extend(result, "msg", summary(response), "elapsed", secondsSince(start)), dest)
}

// open also serves a file: URL, which no redirect can lead to.
func open(ctx context.Context, request web.Request) (*http.Response, error) {
	if address, err := url.Parse(request.URL); err == nil && address.Scheme == "file" {
		file, err := openRegular(address.Path)
		if err != nil {
			return nil, err
		}
		info, err := file.Stat()
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return &http.Response{
			StatusCode: http.StatusOK, ContentLength: info.Size(), Body: file, Request: &http.Request{URL: address},
		}, nil
	}
	response, err := request.Do(ctx)
	if err != nil {
		return nil, err
	}
	return response.Response, nil
}

// keep sets the attributes of the file that is now at dest.
func (t *task) keep(result *value.Dict, dest string) (*value.Dict, error) {
	var made changes
	err := t.setAttributes(dest, t.Args.Value("mode"), &made)
	if made.any() {
		result.Set("changed", true)
	}
	return t.describe(result, dest), err
}

// accept puts a body at dest, if it is whole, has the wanted checksum and is news.
func (t *task) accept(ctx context.Context, result *value.Dict, body io.Reader, dest string, wanted checksum) error {
	if t.Check {
		result.Set("changed", true)
		return nil
	}
	dir := filepath.Dir(dest)
	if !pypath.IsDir(dir) {
		return failf("Destination %s does not exist", t.shown(dir))
	}
	download, err := t.spool(body)
	if err != nil {
		return err
	}
	defer download.discard()
	if wanted.hex != "" {
		got := fileDigest(download.Name(), wanted.algorithm)
		if got != wanted.hex {
			return failf("The checksum for %s did not match %s; it was %s.", t.shown(dest), wanted.hex, got)
		}
	}
	fresh, old := fileDigest(download.Name(), "sha1"), fileDigest(dest, "sha1")
	extend(result, "checksum_src", fresh, "md5sum", fileDigest(download.Name(), "md5"), "src", download.Name())
	if old != "" {
		result.Set("checksum_dest", old)
	}
	if fresh == old {
		return nil
	}
	backup, err := t.replaceFile(ctx, dest, download, t.Args.Value("mode"))
	result.Set("changed", err == nil)
	if backup != "" {
		result.Set("backup_file", backup)
	}
	return err
}

// spool is a download that has not yet been accepted.
type spool struct{ *os.File }

// spool returns a body in a temporary file, ready to read.
func (t *task) spool(body io.Reader) (spool, error) {
	file, err := os.CreateTemp(t.path("tmp_dest"), "ansible-download")
	if err != nil {
		return spool{}, err
	}
	if _, err = web.Copy(file, body, web.MaxDownload); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		spool{file}.discard()
	}
	return spool{file}, err
}

func (s spool) discard() { _ = errors.Join(s.Close(), os.Remove(s.Name())) }

// wantedChecksum reads ALGORITHM:HEX, or ALGORITHM:URL of a list of checksums.
func (t *task) wantedChecksum(ctx context.Context) (wanted checksum, err error) {
	given := t.Args.Str("checksum")
	if given == "" {
		return wanted, nil
	}
	wanted.algorithm, wanted.hex, _ = strings.Cut(given, ":")
	if strings.Contains(wanted.hex, "://") {
		if wanted.hex, err = t.listedChecksum(ctx, wanted.hex); err != nil {
			return wanted, err
		}
	}
	wanted.hex = strings.ToLower(strings.TrimSpace(wanted.hex))
	if hashes[wanted.algorithm] == nil || wanted.hex == "" || strings.Trim(wanted.hex, "0123456789abcdef") != "" {
		return wanted, failf("The checksum parameter has to be in format <algorithm>:<checksum>, such as " +
			"sha256:9f86d0...")
	}
	return wanted, nil
}

func (t *task) listedChecksum(ctx context.Context, address string) (string, error) {
	request := t.request("")
	request.URL = address
	response, err := open(ctx, request)
	if err != nil {
		return "", fmt.Errorf("download the checksums: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("download the checksums: %s", summary(response))
	}
	list, err := web.ReadAll(ctx, response.Body)
	words := strings.Fields(string(list))
	if err != nil || len(words) == 1 {
		return strings.Join(words, ""), err
	}
	file, _, _ := strings.Cut(t.Args.Str("url"), "?")
	for line := range strings.Lines(string(list)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.TrimLeft(name, " *./") == strings.TrimLeft(path.Base(file), ".") {
			return sum, nil
		}
	}
	return "", failf("Unable to find a checksum for file '%s' in the list of checksums", path.Base(file))
}
