package builtin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module/web"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

// setBody gives a request the uri task's body, and a Content-Type if it has none.
func (t *task) setBody(request *web.Request) error {
	if err := t.Args.Exclusive([2]string{"body", "src"}); err != nil {
		return err
	}
	given, contentType := t.Args.Value("body"), "application/x-www-form-urlencoded"
	body, isText := value.AsString(given)
	format := t.Args.Str("body_format")
	if format == "json" {
		contentType = "application/json"
	}
	var err error
	switch {
	case t.Args.Has("src"):
		body, err = t.readSource(t.Args.Str("src"))
	case format == "form-multipart":
		body, contentType, err = t.multipart(given)
		request.Header.Del("Content-Type")
	case isText:
	case format == "json":
		body, err = pyjson.Dumps(given, pyjson.Options{})
	case given == nil:
		return nil
	case format == "form-urlencoded":
		body, err = formEncoded(given)
	default:
		err = fmt.Errorf("a raw body is text, not %s: set body_format, or use to_json", value.TypeName(given))
	}
	request.Body = []byte(body)
	if request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", contentType)
	}
	return err
}

func (t *task) readSource(name string) (string, error) {
	path, err := t.source(name)
	if err != nil {
		return "", err
	}
	return readFile(path)
}

// formEncoded takes a dict or a list of pairs. A list repeats its key, and None drops it.
func formEncoded(body value.Value) (string, error) {
	pairs, isList := value.Items(body)
	dict, isDict := body.(*value.Dict)
	for key, item := range dict.All() {
		pairs = append(pairs, value.Tuple{key, item})
	}
	malformed := errors.New("failed to parse body as form_urlencoded: it must be a dict or a list of pairs")
	if !isList && !isDict {
		return "", malformed
	}
	var fields []string
	for _, pair := range pairs {
		parts, _ := value.Items(pair)
		if len(parts) != 2 {
			return "", malformed
		}
		items, many := value.Items(parts[1])
		if !many {
			items = parts[1:]
		}
		for _, item := range items {
			if item != nil {
				fields = append(fields, url.QueryEscape(value.Str(parts[0]))+"="+url.QueryEscape(value.Str(item)))
			}
		}
	}
	return strings.Join(fields, "&"), nil
}

func (t *task) multipart(given value.Value) (body, contentType string, err error) {
	fields, ok := given.(*value.Dict)
	if !ok {
		return "", "", errors.New("failed to parse body as form-multipart: it must be a dict")
	}
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	for name, field := range fields.All() {
		if file, isFile := field.(*value.Dict); isFile {
			err = t.writePart(form, value.Str(name), file)
		} else {
			err = form.WriteField(value.Str(name), value.Str(field))
		}
		if err != nil {
			return "", "", fmt.Errorf("form field %s: %w", value.Str(name), err)
		}
	}
	err = form.Close()
	return buffer.String(), form.FormDataContentType(), err
}

func (t *task) writePart(form *multipart.Writer, name string, field *value.Dict) (err error) {
	content, _ := value.AsString(field.Dig("content"))
	filename, _ := value.AsString(field.Dig("filename"))
	mediaType, _ := value.AsString(field.Dig("mime_type"))
	if content == "" && filename == "" {
		return errors.New("at least one of filename or content must be provided")
	}
	if content == "" {
		if content, err = t.readSource(filename); err != nil {
			return err
		}
	}
	disposition := map[string]string{"name": name}
	if filename != "" {
		disposition["filename"] = filepath.Base(filename)
	}
	part, err := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {mime.FormatMediaType("form-data", disposition)},
		"Content-Type": {
			cmp.Or(mediaType, mime.TypeByExtension(filepath.Ext(filename)), "application/octet-stream"),
		},
	})
	if err == nil {
		_, err = io.WriteString(part, content)
	}
	return err
}
