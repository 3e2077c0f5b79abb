package keystore

import (
	"bytes"
	"crypto"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"
	"unicode/utf16"
)

const (
	oidPBES2  = "1.2.840.113549.1.5.13"
	oidPBKDF2 = "1.2.840.113549.1.5.12"
	// oidSHA1TripleDES is `openssl pkcs8 -v1 PBE-SHA1-3DES`, which Kafka's users
	// have because older Java could not read PBES2.
	oidSHA1TripleDES = "1.2.840.113549.1.12.1.3"
)

var pbkdf2Hashes = map[string]func() hash.Hash{
	"":                    sha1.New, // the default, when the field is absent
	"1.2.840.113549.2.7":  sha1.New,
	"1.2.840.113549.2.9":  sha256.New,
	"1.2.840.113549.2.10": sha512.New384,
	"1.2.840.113549.2.11": sha512.New,
}

var cbcCiphers = map[string]struct {
	keySize int
	create  func(key []byte) (cipher.Block, error)
}{
	"1.2.840.113549.3.7":      {24, des.NewTripleDESCipher},
	"2.16.840.1.101.3.4.1.2":  {16, aes.NewCipher},
	"2.16.840.1.101.3.4.1.22": {24, aes.NewCipher},
	"2.16.840.1.101.3.4.1.42": {32, aes.NewCipher},
}

// derivation holds the parameters of both key derivations.
type derivation struct {
	Salt       []byte
	Iterations int
	KeyLength  int                      `asn1:"optional"`
	Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
}

func decryptPKCS8(der []byte, password string) (crypto.PrivateKey, error) {
	var sealed struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	if _, err := asn1.Unmarshal(der, &sealed); err != nil {
		return nil, err
	}
	block, iv, err := schemeCipher(sealed.Scheme, password)
	if err != nil {
		return nil, err
	}
	if len(iv) != block.BlockSize() || len(sealed.Data)%len(iv) != 0 {
		return nil, ErrPassword
	}
	plain := make([]byte, len(sealed.Data))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(plain, sealed.Data)
	key, err := x509.ParsePKCS8PrivateKey(plain) // DER has its own length, so the padding may stay
	if err != nil {
		return nil, ErrPassword
	}
	return key, nil
}

func schemeCipher(scheme pkix.AlgorithmIdentifier, password string) (block cipher.Block, iv []byte, err error) {
	switch scheme.Algorithm.String() {
	case oidPBES2:
		return pbes2Cipher(scheme.Parameters.FullBytes, password)
	case oidSHA1TripleDES:
		var d derivation
		if _, err := asn1.Unmarshal(scheme.Parameters.FullBytes, &d); err != nil {
			return nil, nil, err
		}
		const forKey, forIV = 1, 2
		block, err = des.NewTripleDESCipher(d.pkcs12(password, forKey, 24))
		return block, d.pkcs12(password, forIV, des.BlockSize), err
	default:
		return nil, nil, unsupported(scheme)
	}
}

func unsupported(algorithm pkix.AlgorithmIdentifier) error {
	return fmt.Errorf("algorithm %v is not supported: convert the key with `openssl pkcs8 -topk8 -v2 aes256`", algorithm.Algorithm)
}

func pbes2Cipher(parameters []byte, password string) (block cipher.Block, iv []byte, err error) {
	var p struct{ Derivation, Cipher pkix.AlgorithmIdentifier }
	if _, err := asn1.Unmarshal(parameters, &p); err != nil {
		return nil, nil, err
	}
	if p.Derivation.Algorithm.String() != oidPBKDF2 {
		return nil, nil, unsupported(p.Derivation)
	}
	var d derivation
	if _, err := asn1.Unmarshal(p.Derivation.Parameters.FullBytes, &d); err != nil {
		return nil, nil, err
	}
	newHash, ok := pbkdf2Hashes[d.Hash.Algorithm.String()]
	if !ok {
		return nil, nil, unsupported(d.Hash)
	}
	cbc, ok := cbcCiphers[p.Cipher.Algorithm.String()]
	if !ok {
		return nil, nil, unsupported(p.Cipher)
	}
	key, err := pbkdf2.Key(newHash, password, d.Salt, d.Iterations, cbc.keySize)
	if err != nil {
		return nil, nil, err
	}
	block, err = cbc.create(key)
	return block, p.Cipher.Parameters.Bytes, err
}

// pkcs12 is the derivation of RFC 7292, appendix B.2, over SHA-1.
func (d derivation) pkcs12(password string, purpose byte, size int) []byte {
	const v = sha1.BlockSize
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	fill := func(b []byte) []byte { return bytes.Repeat(b, v)[:(len(b)+v-1)/v*v] }
	input := slices.Concat(fill(d.Salt), fill(wide))
	var out []byte
	for len(out) < size {
		sum := sha1.Sum(slices.Concat(fill([]byte{purpose}), input))
		for range d.Iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		out = append(out, sum[:]...)
		addend := fill(sum[:])
		for chunk := range slices.Chunk(input, v) {
			for i, carry := v-1, 1; i >= 0; i-- {
				carry += int(chunk[i]) + int(addend[i])
				chunk[i], carry = byte(carry), carry>>8
			}
		}
	}
	return out[:size]
}
