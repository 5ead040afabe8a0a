// The operations of the API, by the file that has them. See fleet/hub/api.h.
#pragma once
#include "fleet/hub/api.h"

typedef int operation_function(struct call *call);

operation_function access_sign_in, access_show_session, access_sign_out, access_list_audit;
operation_function tokens_create, tokens_list, tokens_revoke;
operation_function agents_create, agents_enrol, agents_list, agents_revoke;
operation_function checkin_answer;
operation_function schedules_create, schedules_list, schedules_remove;
operation_function orders_create, orders_list, orders_show;
operation_function uploads_begin, uploads_take_part, uploads_finish, uploads_give_up;
operation_function profiles_list, profiles_show, profiles_delete;
operation_function services_list, services_series;
operation_function reports_download, reports_of_profile, reports_compare, reports_merge, reports_back_up;
operation_function metrics_show, metrics_health;
