package rabbitmq

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"hash"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func userModule() *module.Module {
	return define("user", (*task).user, explicitLogin, slices.Concat([]module.Param{
		{Name: "user", Aliases: []string{"username", "name"}, Type: module.Str, Required: true},
		{Name: "password", Type: module.Str, Secret: true},
		{Name: "update_password", Type: module.Str, Default: "on_create", Choices: []string{"on_create", "always"}},
		{Name: "tags", Type: module.List},
		{Name: "permissions", Type: module.List},
		{Name: "topic_permissions", Type: module.List},
		{Name: "force", Type: module.Bool},
	}, vhostGrants.params)...)
}

func (t *task) user(ctx context.Context) error {
	at, err := t.locate("users", "user")
	if err != nil {
		return err
	}
	if t.absent() {
		return t.removeIfPresent(ctx, at)
	}
	grants, err := t.wantedGrants(ctx)
	if err != nil {
		return err
	}
	live, err := t.get(ctx, at)
	if err != nil {
		return err
	}
	if live != nil && t.Args.Bool("force") {
		if t.Args.Str("user") == t.Args.Str("login_user") {
			return errors.New("force would delete login_user, who could then not be created again")
		}
		if err := t.remove(ctx, at); err != nil {
			return err
		}
		live = nil
	}
	if err := t.putUser(ctx, at, live); err != nil {
		return err
	}
	for _, set := range grants {
		if err := t.grant(ctx, at, set); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) putUser(ctx context.Context, at path, live *value.Dict) error {
	tags, password := tagSet(t.Args.Value("tags")), t.Args.Str("password")
	body := value.DictOf("tags", strings.Join(tags, ","))
	mayReplace := t.Args.Has("password") && t.Args.Str("update_password") == "always"
	switch {
	case live != nil && (!mayReplace || hasPassword(live, password)):
		if slices.Equal(tags, tagSet(live.Dig("tags"))) {
			return nil
		}
		// A PUT without the password or its hash erases it.
		body.Set("password_hash", live.Dig("password_hash"))
		body.Set("hashing_algorithm", live.Dig("hashing_algorithm"))
	case password == "":
		body.Set("password_hash", "")
	default:
		body.Set("password", password)
	}
	err := t.write(ctx, http.MethodPut, at, body)
	if body.Dig("password") != nil && t.Args.Str("user") == t.Args.Str("login_user") && !t.Check {
		// The requests that follow need the new password.
		t.Args.Set("login_password", password)
	}
	return err
}

// tagSet sorts a list of tags, any of which may be several with commas between.
func tagSet(given value.Value) (tags []string) {
	items, _ := value.Items(given)
	for _, item := range items {
		tags = append(tags, strings.FieldsFunc(value.Str(item), func(r rune) bool {
			return r == ',' || unicode.IsSpace(r)
		})...)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

var passwordHashes = map[string]func() hash.Hash{
	"rabbit_password_hashing_sha256": sha256.New, "rabbit_password_hashing_sha512": sha512.New,
	"rabbit_password_hashing_md5": md5.New,
}

// hasPassword checks the stored hash: a salt of 4 bytes, then the digest of the salt and the password.
func hasPassword(user *value.Dict, password string) bool {
	const saltSize = 4
	stored, err := base64.StdEncoding.DecodeString(text(user, "password_hash"))
	algorithm := passwordHashes[text(user, "hashing_algorithm")]
	if err != nil || algorithm == nil || len(stored) < saltSize {
		return len(stored) == 0 && password == ""
	}
	digest := algorithm()
	digest.Write(stored[:saltSize])
	digest.Write([]byte(password))
	return bytes.Equal(digest.Sum(nil), stored[saltSize:])
}
