// Package crypto holds the modules of community.crypto that make and read keys, signing requests and certificates.
package crypto

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/builtin"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Modules returns every module of the package.
func Modules() []*module.Module {
	certificate := fileModule("x509_certificate", certificates, certificateParams, acmeParams)
	certificate.Aliases = []string{"openssl_certificate", "community.crypto.openssl_certificate"}
	certificateInfo := define("x509_certificate_info",
		(*task).certificateInfo, infoParams(false), certificateInfoParams)
	certificateInfo.Aliases = []string{"openssl_certificate_info", "community.crypto.openssl_certificate_info"}
	return []*module.Module{
		fileModule("openssl_privatekey", privateKeys, privateKeyParams),
		define("openssl_privatekey_pipe", (*task).privateKeyPipe, privateKeyParams, privateKeyPipeParams),
		define("openssl_privatekey_info", (*task).privateKeyInfo, infoParams(true), privateKeyInfoParams),
		fileModule("openssl_publickey", publicKeys, publicKeyParams, signerParams),
		define("openssl_publickey_info", (*task).publicKeyInfo, infoParams(false)),
		fileModule("openssl_csr", requests, requestParams, signerParams),
		pipeModule("openssl_csr_pipe", requests, requestParams, signerParams),
		define("openssl_csr_info", (*task).requestInfo, infoParams(false), nameEncodingParams),
		certificate,
		pipeModule("x509_certificate_pipe", certificates, certificateParams, []module.Param{forceParam}),
		certificateInfo,
	}
}

// task is one call of a module.
type task struct {
	*module.Call
	files builtin.Files
}

type action func(*task, context.Context) (*value.Dict, error)

func define(name string, run action, params ...[]module.Param) *module.Module {
	backend := module.Param{Name: "select_crypto_backend", Type: module.Str, Choices: []string{"auto", "cryptography"}}
	return &module.Module{
		Name: "community.crypto." + name, Params: append(slices.Concat(params...), backend), CheckMode: true,
		Run: func(ctx context.Context, call *module.Call) (*value.Dict, error) {
			return run(&task{call, builtin.NewFiles(call)}, ctx)
		},
	}
}

// product is a sort of thing that is made only if the one at hand does not fit the arguments.
type product struct {
	// key is where a result has the content.
	key    string
	secret bool
	// ensure is given what exists, which is "" if nothing does.
	ensure func(t *task, ctx context.Context, existing string) (made, error)
}

// made is a product that fits the arguments.
type made struct {
	content string
	changed bool
	result  *value.Dict
}

var (
	privateKeys  = product{key: "privatekey", secret: true, ensure: (*task).ensurePrivateKey}
	publicKeys   = product{key: "publickey", ensure: (*task).ensurePublicKey}
	requests     = product{key: "csr", ensure: (*task).ensureRequest}
	certificates = product{key: "certificate", ensure: (*task).ensureCertificate}

	forceParam = module.Param{Name: "force", Type: module.Bool}
	fileParams = append([]module.Param{
		{Name: "path", Type: module.Path, Required: true},
		{Name: "state", Type: module.Str, Default: "present", Choices: []string{"present", "absent"}},
		{Name: "return_content", Type: module.Bool},
		forceParam,
	}, builtin.FileParams...)
)

// fileModule keeps a product in a file.
func fileModule(name string, p product, params ...[]module.Param) *module.Module {
	m := define(name, func(t *task, ctx context.Context) (*value.Dict, error) {
		if t.Args.Str("state") == "absent" {
			return t.removeFile(ctx)
		}
		return t.ensureFile(ctx, p)
	}, append(params, fileParams)...)
	m.Writes = "path"
	return m
}

// pipeModule takes what exists as an argument, and returns the product.
func pipeModule(name string, p product, params ...[]module.Param) *module.Module {
	return define(name, func(t *task, ctx context.Context) (*value.Dict, error) {
		m, err := p.ensure(t, ctx, t.Args.Str("content"))
		if err != nil {
			return nil, err
		}
		return extend(m.result, p.key, m.content, "changed", m.changed), nil
	}, append(params, []module.Param{{Name: "content", Type: module.Str}})...)
}

func (t *task) ensureFile(ctx context.Context, p product) (*value.Dict, error) {
	path := t.files.Path("path")
	existing, err := t.files.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	m, err := p.ensure(t, ctx, existing)
	if err != nil {
		return nil, err
	}
	mode, content := t.Args.Value("mode"), value.Value(m.content)
	if p.secret {
		content = secretKey(ctx, m.content)
		if mode == nil {
			mode = int64(0o600)
		}
	}
	result := extend(m.result, "filename", t.Args.Value("path"), "changed", m.changed)
	if t.Args.Bool("return_content") {
		result.Set(p.key, content)
	}
	if !m.changed {
		changed, err := t.files.SetAttributes(path, mode)
		return extend(result, "changed", changed), err
	}
	if t.Check {
		// What was made is thrown away.
		result.Delete(p.key)
		if p.secret {
			result.Set("fingerprint", nil)
		}
		return result, nil
	}
	backup, err := t.files.Write(ctx, path, m.content, mode)
	if err != nil {
		return nil, err
	}
	return withBackup(result, backup), nil
}

func (t *task) removeFile(ctx context.Context) (*value.Dict, error) {
	path := t.files.Path("path")
	_, err := os.Lstat(path)
	result := value.DictOf("filename", t.Args.Value("path"), "changed", err == nil)
	if err != nil || t.Check {
		return result, nil
	}
	backup, err := t.files.Remove(ctx, path)
	return withBackup(result, backup), err
}

func withBackup(result *value.Dict, backup string) *value.Dict {
	if backup != "" {
		result.Set("backup_file", backup)
	}
	return result
}

// input returns what is given as PREFIXcontent or lies at PREFIXpath, and whether either argument is there.
func (t *task) input(prefix string) (content string, given bool, err error) {
	if err := t.Args.Exclusive([2]string{prefix + "path", prefix + "content"}); err != nil {
		return "", false, err
	}
	if !t.Args.Has(prefix + "path") {
		return t.Args.Str(prefix + "content"), t.Args.Has(prefix + "content"), nil
	}
	content, err = t.files.Read(t.files.Path(prefix + "path"))
	if err != nil {
		return "", false, fmt.Errorf("%spath: %w", prefix, err)
	}
	return content, true, nil
}

func (t *task) requiredInput(prefix string) (string, error) {
	content, given, err := t.input(prefix)
	if err == nil && !given {
		err = fmt.Errorf("one of the following is required: %spath, %[1]scontent", prefix)
	}
	return content, err
}

// unsupportedError names something that community.crypto has and Go's crypto does not.
type unsupportedError struct{ what string }

func (e *unsupportedError) Error() string { return e.what + " is not supported" }

func unsupported(format string, args ...any) error {
	return &unsupportedError{fmt.Sprintf(format, args...)}
}

// extend sets alternating keys and values.
func extend(result *value.Dict, pairs ...value.Value) *value.Dict {
	for i := 0; i+1 < len(pairs); i += 2 {
		result.Set(pairs[i], pairs[i+1])
	}
	return result
}

// texts returns the items of a list argument as strings.
func texts(args module.Args, name string) []string {
	var all []string
	for _, item := range args.List(name) {
		all = append(all, value.Str(item))
	}
	return all
}
