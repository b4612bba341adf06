//go:build linux

package virt

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/digitalocean/go-libvirt"
	"github.com/vishvananda/netlink"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
)

// The guest's network, and on a bridge the host's address in it.
const (
	subnet  = "10.10.10.0/24"
	gateway = "10.10.10.1"
)

// networkXML has no <forward>, which isolates it, and nothing for dnsmasq to do.
func (s sharedResources) networkXML() *libvirtxml.Network {
	return &libvirtxml.Network{
		Name: s.Name, UUID: s.UUID.String(), Metadata: &libvirtxml.NetworkMetadata{XML: s.metadata()},
		Bridge: &libvirtxml.NetworkBridge{Name: s.Bridge, STP: "off"},
		DNS:    &libvirtxml.NetworkDNS{Enable: "no"},
		IPs:    []libvirtxml.NetworkIP{{Address: gateway, Prefix: uint(netip.MustParsePrefix(subnet).Bits())}},
	}
}

// interfaceXML names the bridge. Naming the network fails where libvirt has never run dnsmasq.
func (s sharedResources) interfaceXML() libvirtxml.DomainInterface {
	return libvirtxml.DomainInterface{
		Source: &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: s.Bridge}},
		MAC:    &libvirtxml.DomainInterfaceMAC{Address: "52:54:00:0a:0a:b4"}, // a restore needs the one that was saved
		Model:  &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		ROM:    &libvirtxml.DomainROM{Enabled: "no"},
	}
}

func (s sharedResources) startNetwork(l *libvirt.Libvirt) error {
	if err := s.checkSubnet(l); err != nil || s.Bridge == "" {
		return err
	}
	if _, err := l.NetworkCreateXML(xmlOf(s.networkXML())); err != nil {
		return fmt.Errorf("make the bridge: %w", err)
	}
	return nil
}

func (s sharedResources) endNetwork(l *libvirt.Libvirt) error {
	if s.Bridge == "" {
		return nil
	}
	network, err := l.NetworkLookupByUUID(libvirt.UUID(s.UUID))
	if err == nil {
		err = l.NetworkDestroy(network)
	}
	return unlessAbsent(err)
}

func (s sharedResources) bridgeGone() bool {
	if s.Bridge == "" {
		return false
	}
	_, err := net.InterfaceByName(s.Bridge)
	return err != nil
}

// An addressRange is in use by something on the host.
type addressRange struct {
	prefix netip.Prefix
	by     string
}

// checkSubnet refuses a bridge that would hide addresses which the host can reach now, or
// keep another of libvirt's networks from starting.
func (s sharedResources) checkSubnet(l *libvirt.Libvirt) error {
	if s.Bridge == "" {
		return nil
	}
	networks, err := networkRanges(l)
	if err != nil {
		return fmt.Errorf("list libvirt's networks: %w", err)
	}
	routes, err := routeRanges()
	if err != nil {
		return fmt.Errorf("list the host's routes: %w", err)
	}
	for _, c := range append(networks, routes...) {
		// Anything wider than 10.0.0.0/8 is a default route, or a VPN's half of one.
		if c.prefix.Bits() >= 8 && c.prefix.Overlaps(netip.MustParsePrefix(subnet)) {
			return fault.WithHint(fmt.Errorf("a bridge needs %s, and %s has %s", subnet, c.by, c.prefix),
				"leave out --network bridge: `lab ssh-config` and `lab kubeconfig` reach any number of guests "+
					"without one")
		}
	}
	return nil
}

func networkRanges(l *libvirt.Libvirt) (ranges []addressRange, err error) {
	networks, _, err := l.ConnectListAllNetworks(1, 0)
	if err != nil {
		return nil, err
	}
	for _, network := range networks {
		xml, err := l.NetworkGetXMLDesc(network, 0)
		if absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		var description libvirtxml.Network
		if err := description.Unmarshal(xml); err != nil {
			return nil, err
		}
		for _, ip := range description.IPs {
			address, _ := netip.ParseAddr(ip.Address) // what is not one overlaps nothing
			bits := int(ip.Prefix)
			if ip.Netmask != "" {
				bits, _ = net.IPMask(net.ParseIP(ip.Netmask).To4()).Size()
			} else if bits == 0 { // libvirt goes by the address's class, and the guest's is A
				bits = 8
			}
			ranges = append(ranges,
				addressRange{netip.PrefixFrom(address, bits).Masked(), "the libvirt network " + network.Name})
		}
	}
	return ranges, nil
}

// routeRanges reads every routing table: VPNs keep their own, and the host's addresses are in one.
func routeRanges() (ranges []addressRange, err error) {
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{}, netlink.RT_FILTER_TABLE)
	for _, route := range routes {
		prefix, _ := netip.ParsePrefix(route.Dst.String()) // what is not one overlaps nothing
		ranges = append(ranges, addressRange{prefix, "a route of this host"})
	}
	return ranges, err
}
