# @summary Installs etlctl. Declare topologies with etlctl::topology.
#
# @param ensure
#   As for a package: `installed`, `latest`, a version, `absent` or `purged`.
# @param package_source
#   The path of a .deb on the node. Without it, the package comes from the node's apt sources.
class etlctl (
  String[1] $ensure = 'installed',
  Optional[Pattern[/\A\/.+\.deb\z/]] $package_source = undef,
) {
  package { 'etlctl':
    ensure => $ensure,
    source => $package_source,
  }
}
