package connect

import (
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.step.sm/crypto/pemutil"
	"golang.org/x/text/encoding/unicode"
)

// maxKDFIterations bounds the time that a corrupt key can take.
const maxKDFIterations = 10_000_000

var (
	encryptedKeyPattern   = regexp.MustCompile(`-----BEGIN (ENCRYPTED PRIVATE KEY-----|[A-Z]+ PRIVATE KEY-----\s*Proc-Type: 4,ENCRYPTED)`)
	oidPBEWithSHA1And3DES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}
)

// decryptPEMKey returns the key in data as unencrypted PEM.
func decryptPEMKey(data []byte, password string) ([]byte, error) {
	location := encryptedKeyPattern.FindIndex(data)
	if location == nil {
		return data, nil
	}
	if password == "" {
		return nil, errors.New("it holds an encrypted key; set ssl.key.password in --command-config")
	}
	block, _ := pem.Decode(data[location[0]:])
	if block == nil {
		return nil, errors.New("its encrypted key is not valid PEM")
	}
	der, err := decryptSHA1And3DES(block.Bytes, password)
	if errors.Is(err, errors.ErrUnsupported) {
		der, err = pemutil.DecryptPEMBlock(block, []byte(password))
	}
	if err == nil {
		// A wrong password can yield valid padding. This also removes padding that remains.
		var key asn1.RawValue
		if _, err = asn1.Unmarshal(der, &key); err == nil && key.Tag == asn1.TagSequence {
			return pem.EncodeToMemory(&pem.Block{Type: strings.TrimPrefix(block.Type, "ENCRYPTED "), Bytes: key.FullBytes}), nil
		}
		err = x509.IncorrectPasswordError
	}
	return nil, fmt.Errorf("%w; check ssl.key.password, or re-encrypt the key with openssl pkcs8 -topk8", err)
}

// decryptSHA1And3DES decrypts the output of "openssl pkcs8 -v1 PBE-SHA1-3DES", which Java
// clients commonly need and pemutil lacks. Any other input yields errors.ErrUnsupported.
func decryptSHA1And3DES(der []byte, password string) ([]byte, error) {
	var info struct {
		Algorithm struct {
			ID         asn1.ObjectIdentifier
			Parameters struct {
				Salt       []byte
				Iterations int
			}
		}
		Data []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil || !info.Algorithm.ID.Equal(oidPBEWithSHA1And3DES) {
		return nil, errors.ErrUnsupported
	}
	salt, iterations := info.Algorithm.Parameters.Salt, info.Algorithm.Parameters.Iterations
	if len(info.Data)%des.BlockSize != 0 || iterations > maxKDFIterations {
		return nil, errors.New("the encrypted key is corrupt")
	}
	bmpPassword, err := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password + "\x00"))
	if err != nil {
		return nil, err
	}
	const keyID, ivID = 1, 2
	block, err := des.NewTripleDESCipher(derivePKCS12Key(bmpPassword, salt, iterations, keyID, 3*des.BlockSize))
	if err != nil {
		return nil, err
	}
	cipher.NewCBCDecrypter(block, derivePKCS12Key(bmpPassword, salt, iterations, ivID, des.BlockSize)).CryptBlocks(info.Data, info.Data)
	return info.Data, nil
}

// derivePKCS12Key is the key derivation of RFC 7292, appendix B.2, with SHA-1.
func derivePKCS12Key(password, salt []byte, iterations int, id byte, length int) (key []byte) {
	repeatToBlocks := func(pattern []byte) []byte {
		return slices.Repeat(pattern, sha1.BlockSize)[:(len(pattern)+sha1.BlockSize-1)/sha1.BlockSize*sha1.BlockSize]
	}
	input := slices.Concat(repeatToBlocks(salt), repeatToBlocks(password))
	for len(key) < length {
		digest := sha1.Sum(slices.Concat(repeatToBlocks([]byte{id}), input))
		for range iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		key = append(key, digest[:]...)
		// Add the repeated digest, plus 1, to each block as big-endian integers.
		for block := range slices.Chunk(input, sha1.BlockSize) {
			carry := 1
			for i := range slices.Backward(block) {
				carry += int(block[i]) + int(digest[i%sha1.Size])
				block[i], carry = byte(carry), carry>>8
			}
		}
	}
	return key[:length]
}
