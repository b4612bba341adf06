package redact

import (
	"encoding/base64"
	"encoding/pem"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestKeysAndTokens(t *testing.T) {
	body := make([]byte, 138)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body) // never fails
	encode := func(kind string) string { return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: body})) }
	b64 := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	url := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	key, cert := encode("PRIVATE KEY"), encode("CERTIFICATE")
	lines := strings.SplitAfter(key, "\n")
	jwt := url(`{"alg":"RS256","kid":"k"}`) + "." + url(`{"sub":"system:serviceaccount:a:b"}`) + "." + url("signature")

	for text, want := range map[string]string{
		"a\n" + key + "b\n" + encode("EC PRIVATE KEY"): "a\nKEY\nb\nKEY\n",
		strconv.Quote(key):                                                    `"KEY\n"`,
		strings.Join(lines[:3], "") + "next\n":                                "KEY\nnext\n",
		"$\n" + strings.Join(lines[2:], ""):                                   "$\nKEY\n",
		"  client-key-data: " + b64(key) + "\nkind: x":                        "  client-key-data: KEY\nkind: x",
		`{"tls.key":"` + b64(cert+key) + `"}`:                                 `{"tls.key":"KEY"}`,
		regexp.MustCompile(`.{76}`).ReplaceAllString(b64(key), "$0\n") + "\n": "KEY\n",
		b64(cert) + " " + b64(key) + "\nnext\n":                               b64(cert) + " KEY\nnext\n",
		"add 9a08jv.c0izixklcxtmnze7; grep c0izixklcxtmnze7":                  "add TOKEN; grep c0izixklcxtmnze7",
		"[abcdef.0123456789abcdef]":                                           "[TOKEN]",
		"token-secret\x12\x10c0izixklcxtmnze7\x12":                            "token-secret\x12\x10TOKEN\x12",
		"token-secretc0izixklcxtmnze7":                                        "token-secretTOKEN",
		"--certificate-key \\\n\t" + strings.Repeat("0a", 32):                 "--certificate-key \\\n\tTOKEN",
		jwt + "\n":                                       "TOKEN\n",
		"x: " + b64(jwt):                                 "x: TOKEN",
		"> authorization: Bearer abc\r\n":                "> authorization: Bearer TOKEN\r\n",
		"    token: 9a08jv.c0izixklcxtmnze7\n":           "    token: TOKEN\n",
		"9a08jv.c0izixklcxtmnze7   23h\n":                "TOKEN   23h\n",
		"kubeadm join --token 9a08jv.c0izixklcxtmnze7 x": "kubeadm join --token TOKEN x",
	} {
		want = strings.NewReplacer("KEY", Key, "TOKEN", Token).Replace(want)
		if got := Text(text); got != want || Text(got) != got {
			t.Errorf("Text(%q)\n got %q\nwant %q", text, got, want)
		}
	}
	for _, text := range []string{
		cert, "certificate-authority-data: " + b64(cert), `curl -H "Authorization: Bearer $TOKEN"`,
		"kubectl --token=$T get pods", "send a bearer token", "Authorization: Bearer <masked>",
		"event nginx1.18a2b3c4d5e6f708", "automountServiceAccountToken: true", "token: 1234 bytes",
		"token-secret:  16 bytes", "--certificate-key=$KEY", "config.persistentvolume", "pod/abcdef.c0izixklcxtmnze7",
		"data: " + b64("token: a-learners-own-long-value"), "sha256:" + strings.Repeat("0a", 32),
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}
