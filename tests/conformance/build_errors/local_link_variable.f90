integer function get_first()
  !$omp declare target
  integer, save :: table(4) ! error: local `declare target link` variable; to a module
  !$omp declare target link(table)
  get_first = table(1)
end function
