package guestimages

// What a guest's one node is called, and its address.
const (
	HostName = "solo"
	Address  = "10.10.10.180"
)
