package redact

import (
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// A Subject is the set of credentials that a command is about. It tells what a
// bare value in that command's output is.
type Subject uint8

const (
	bootstrapSecret Subject = 1 << iota // it reads a bootstrap token or its Secret
	anySecret                           // it reads some Secret
	certificateKey                      // it makes kubeadm's certificate key
	keyFile                             // it prints a private key's file
	kubeconfig                          // it names a file with a private key in base64
	keyAsNumbers                        // openssl prints a private key's numbers
	keyAsBytes                          // openssl writes a private key as DER
)

func (s Subject) has(other Subject) bool { return s&other != 0 }

var (
	opensslKey = lazyregexp.New(`openssl +(?:pkey|genpkey|rsa|ec|ecparam|dsa|pkcs8)\b[^|;&\n]*`)
	asText     = lazyregexp.New(`-text\b`)
	asDER      = lazyregexp.New(`(?i)-outform[ =]+der\b`)
	// filling matches a variable that is given a command's output, or a file that is.
	filling = lazyregexp.New(
		"(\\w+)=[\"']?(?:\\$\\(|`)|\\bread +(?:-r +)?(\\w+)|(?:>|\\btee +(?:-a +)?) *[\"']?([\\w./~-]+)")
	naming = lazyregexp.New(`\$\{?(\w+)|([\w./~-]+)`)
)

// The words by which a command shows its subject.
var (
	bootstrapClues = []string{
		"token-secret", `token\-secret`, "bootstrap-token-", "bootstrap.kubernetes.io/token", "kubeadm token",
	}
	certificateKeyClues = []string{" certificate-key", "upload-certs"}
	kubeconfigClues     = []string{".conf", "kube/config", "kubeconfig", "KUBECONFIG", "config view"}
	keyFileClues        = []string{".key", "key.pem", "key-data", "kubelet-client"}

	commandClues = sieveOf(bootstrapClues, certificateKeyClues, kubeconfigClues, keyFileClues,
		[]string{"secret", "openssl"})
)

// SubjectOf returns what a command's own words say that it is about.
func SubjectOf(command string) Subject {
	if !commandClues.catches(command) {
		return 0
	}
	var s Subject
	if containsAny(command, bootstrapClues...) {
		s |= bootstrapSecret
	}
	if strings.Contains(command, "secret") {
		s |= anySecret
	}
	if containsAny(command, certificateKeyClues...) {
		s |= certificateKey
	}
	if containsAny(command, kubeconfigClues...) {
		s |= kubeconfig
	}
	namesKey := containsAny(command, keyFileClues...)
	switch {
	case !namesKey:
	case !strings.Contains(command, "openssl"):
		s |= keyFile
	case strings.Contains(command, "asn1parse"):
		s |= keyAsNumbers
	}
	if strings.Contains(command, "openssl") {
		s |= opensslSubject(command)
	}
	return s
}

func opensslSubject(command string) Subject {
	var s Subject
	for _, call := range opensslKey().FindAllString(command, -1) {
		if asText().MatchString(call) && !strings.Contains(call, "-pubin") {
			s |= keyAsNumbers
		}
		if asDER().MatchString(call) && !containsAny(call, "-pubin", "-pubout") {
			s |= keyAsBytes
		}
	}
	return s
}

// Follow is SubjectOf for a shell's next command. One that reads a variable or a
// file is also about the short credential that an earlier command left there.
func (r *Redactor) Follow(command string) Subject {
	s := SubjectOf(command)
	if len(r.holders) > 0 {
		for _, m := range naming().FindAllStringSubmatch(command, -1) {
			s |= r.holders[holderName(m[1], m[2])]
		}
	}
	held := s & (bootstrapSecret | certificateKey)
	if held == 0 && len(r.holders) == 0 {
		return s
	}
	if r.holders == nil {
		r.holders = map[string]Subject{}
	}
	for _, m := range filling().FindAllStringSubmatch(command, -1) {
		if !strings.HasPrefix(m[3], "/dev/") {
			r.holders[holderName(m[1]+m[2], m[3])] = held
		}
	}
	return s
}

// holderName names a variable or, if that is empty, a file in whatever folder.
func holderName(variable, path string) string {
	if variable != "" {
		return "$" + variable
	}
	return path[strings.LastIndexByte(path, '/')+1:]
}
