!> Support code for the Fortran programs that the generator emits, valid
!> in free and fixed form. generated.h documents the same names for C.
      module support
      use omp_lib
      implicit none
      type result_type
        integer(8) :: total, atomic_sum, rows(160)
      end type
      type record_type
        integer(8) :: words(9)
      end type
      type object_type
        integer(8) :: words(9) = 4
      end type
      type range_type
        integer(8) :: low, high
      end type
      type grid_type
        integer(8) :: header, cells(24), trailer
      end type
      type vector_type
        integer(8) :: length
        integer(8), allocatable :: data(:)
      end type
      type mapped_vector_type
        integer(8) :: length
        integer(8), allocatable :: data(:)
      end type
!$omp declare mapper(mapped_vector_type :: v) map(v, v%data)
      contains
      function create_record(value) result(record)
        integer(8), intent(in) :: value
        type(record_type) :: record
        record%words = 0
        record%words(2) = value
      end function

      function create_object(value) result(object)
        integer(8), intent(in) :: value
        type(object_type) :: object
        object%words(2) = value
      end function

      type(range_type) function create_range()
        create_range = range_type(huge(0_8), 0)
      end function

      subroutine extend_range(range, value)
        type(range_type), intent(inout) :: range
        integer(8), intent(in) :: value
        range%low = min(range%low, value)
        range%high = max(range%high, value)
      end subroutine

      type(range_type) function merge_ranges(a, b)
!$omp declare target
        type(range_type), intent(in) :: a, b
        merge_ranges%low = min(a%low, b%low)
        merge_ranges%high = max(a%high, b%high)
      end function

      integer(8) function get_range_width(range)
        type(range_type), intent(in) :: range
        get_range_width = max(range%high - range%low, 0_8)
      end function

      ! The result has 48 bits, so that no sum of results overflows.
      pure integer(8) function hash_combine(a, b)
        integer(8), intent(in) :: a, b
        integer(8) :: product
        product = ibits(ieor(a, ishft(a, -29)), 0, 31) * 1103515245 + b
        hash_combine = ibits(ieor(product, ishft(product, -31)), 0, 48)
      end function

      integer(8) function hash_array(values, length)
        integer(8), intent(in) :: length, values(length)
        integer(8) :: i
        hash_array = 0
        do i = 1, length
          hash_array = hash_combine(hash_array, values(i))
        end do
      end function

      subroutine hash_in_place(value)
        integer(8), intent(inout) :: value
        value = hash_combine(value, 5_8)
      end subroutine

      ! A change of a control variable keeps a kernel generic.
      subroutine prevent_spmdization()
!$      call omp_set_num_threads(omp_get_max_threads())
      end subroutine

      subroutine run_kernel(kernel)
        external :: kernel
        type(result_type) :: out
        out = result_type(0, 0, 0)
        call kernel(out, command_argument_count())
        print *, out%total, out%atomic_sum, hash_array(out%rows, 160_8)
      end subroutine
      end module
