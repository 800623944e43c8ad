package play

import (
	"fmt"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/vault"
)

// read returns a file's content, decrypted if it is Ansible Vault's.
func (p *project) read(path string) ([]byte, error) {
	data, err := readFile(path)
	if err != nil || !vault.IsEncrypted(data) {
		return data, err
	}
	plain, err := p.keyring.Decrypt(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.encrypted.put(path, true)
	return []byte(plain), nil
}

// Decrypt implements module.Task and templar.Host.
func (s *scope) Decrypt(text string) (string, error) {
	plain, known := s.engine.decrypted.get(text)
	if !known {
		var err error
		if plain, err = s.engine.settings.Vault.Decrypt(text); err != nil {
			return "", err
		}
		// Deriving a key takes milliseconds, and a variable is read many times. Files are too large to keep.
		const largestKept = 16 << 10
		if len(text) <= largestKept {
			s.engine.decrypted.put(text, plain)
		}
	}
	module.Secret(s.ctx, plain)
	return plain, nil
}
