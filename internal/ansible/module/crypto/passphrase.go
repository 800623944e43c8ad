package crypto

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"hash"
)

const (
	encryptedPKCS8 = "ENCRYPTED PRIVATE KEY"
	// iterations is what OpenSSL uses for PBKDF2. A key may come from a resource, so mostIterations bounds its own.
	iterations, mostIterations = 2048, 2_000_000
)

// These are from RFC 8018.
var (
	oidPBES2      = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 13}
	oidPBKDF2     = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}
	oidHMACSHA256 = asn1.ObjectIdentifier{1, 2, 840, 113549, 2, 9}
	oidAES256     = asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 1, 42}

	pbkdf2Hashes = map[string]func() hash.Hash{
		"": sha1.New, "1.2.840.113549.2.7": sha1.New, oidHMACSHA256.String(): sha256.New,
		"1.2.840.113549.2.10": sha512.New384, "1.2.840.113549.2.11": sha512.New,
	}
	aesKeySizes = map[string]int{"2.16.840.1.101.3.4.1.2": 16, "2.16.840.1.101.3.4.1.22": 24, oidAES256.String(): 32}
)

// encryptedKey is PKCS #8's EncryptedPrivateKeyInfo, for PBES2 with PBKDF2 and a cipher in CBC mode.
type encryptedKey struct {
	Algorithm struct {
		ID         asn1.ObjectIdentifier
		Parameters struct {
			Derivation struct {
				ID         asn1.ObjectIdentifier
				Parameters pbkdf2Parameters
			}
			Cipher struct {
				ID asn1.ObjectIdentifier
				IV []byte
			}
		}
	}
	Data []byte
}

type pbkdf2Parameters struct {
	Salt       []byte
	Iterations int
	KeyLength  int                      `asn1:"optional"`
	Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
}

var errEncryption = unsupported("a key that is encrypted with other than PBKDF2 and AES-CBC")

func (k *encryptedKey) cipher(passphrase string) (cipher.Block, error) {
	scheme := k.Algorithm.Parameters
	derivation := scheme.Derivation.Parameters
	newHash, size := pbkdf2Hashes[derivation.Hash.Algorithm.String()], aesKeySizes[scheme.Cipher.ID.String()]
	if !k.Algorithm.ID.Equal(oidPBES2) || !scheme.Derivation.ID.Equal(oidPBKDF2) || newHash == nil || size == 0 {
		return nil, errEncryption
	}
	if derivation.Iterations > mostIterations {
		return nil, unsupported("a key that is encrypted with more than %d iterations", mostIterations)
	}
	secret, err := pbkdf2.Key(newHash, passphrase, derivation.Salt, derivation.Iterations, size)
	if err != nil {
		return nil, err
	}
	return aes.NewCipher(secret)
}

func encryptPKCS8(der []byte, passphrase string) (string, error) {
	var key encryptedKey
	scheme := &key.Algorithm.Parameters
	key.Algorithm.ID, scheme.Derivation.ID, scheme.Cipher.ID = oidPBES2, oidPBKDF2, oidAES256
	scheme.Cipher.IV = randomBytes(aes.BlockSize)
	scheme.Derivation.Parameters = pbkdf2Parameters{
		Salt: randomBytes(16), Iterations: iterations,
		Hash: pkix.AlgorithmIdentifier{Algorithm: oidHMACSHA256, Parameters: asn1.NullRawValue},
	}
	block, err := key.cipher(passphrase)
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(der)%aes.BlockSize
	key.Data = append(der, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, scheme.Cipher.IV).CryptBlocks(key.Data, key.Data)
	encoded, err := asn1.Marshal(key)
	return encodePEM(encryptedPKCS8, encoded), err
}

func decryptPKCS8(der []byte, passphrase string) ([]byte, error) {
	var key encryptedKey
	if _, err := asn1.Unmarshal(der, &key); err != nil {
		return nil, errEncryption
	}
	block, err := key.cipher(passphrase)
	if err != nil {
		return nil, err
	}
	iv, data := key.Algorithm.Parameters.Cipher.IV, key.Data
	if len(iv) != aes.BlockSize || len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return nil, errNoKey
	}
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(data, data)
	padding := data[len(data)-1]
	plain, padded := bytes.CutSuffix(data, bytes.Repeat([]byte{padding}, int(padding)))
	if padding == 0 || !padded {
		return nil, errPassphrase
	}
	return plain, nil
}

// encodeTraditional writes a key in OpenSSL's old form, which is the collection's default.
func encodeTraditional(kind string, der []byte, passphrase string) (string, error) {
	if passphrase == "" {
		return encodePEM(kind, der), nil
	}
	//nolint:staticcheck // The format is old, and it is the one that was asked for.
	block, err := x509.EncryptPEMBlock(rand.Reader, kind, der, []byte(passphrase), x509.PEMCipherAES256)
	if err != nil {
		return "", err
	}
	return string(pem.EncodeToMemory(block)), nil
}

func decrypt(block *pem.Block, passphrase string) ([]byte, error) {
	_, traditional := block.Headers["DEK-Info"]
	encrypted := traditional || block.Type == encryptedPKCS8
	switch {
	case encrypted != (passphrase != ""):
		return nil, errPassphrase
	case !encrypted:
		return block.Bytes, nil
	case !traditional:
		return decryptPKCS8(block.Bytes, passphrase)
	}
	der, err := x509.DecryptPEMBlock(block, []byte(passphrase)) //nolint:staticcheck // As above.
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errPassphrase
	} else if err != nil {
		return nil, unsupported("a key with the encryption %.40q", block.Headers["DEK-Info"])
	}
	return der, nil
}

func randomBytes(count int) []byte {
	data := make([]byte, count)
	_, _ = rand.Read(data) // It never fails.
	return data
}
